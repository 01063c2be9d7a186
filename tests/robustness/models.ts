import { graph, makeModel, node, port, scalar } from '../onnx/make-model.js';

/** y = x, by way of the user's operator `name`. */
export function hookModel(name: string): Uint8Array {
  const nodes = [node('Neg', 'x', 'a'), node(name, 'a', 'b'), node('Neg', 'b', 'y')];
  return makeModel({ nodes, inputs: [port('x', 'float32', [1, 'n'])], outputs: ['y'] });
}

/** Applies the operator `name` to a zero, `n` times over. */
export function loopingModel(name: string): Uint8Array {
  const body = graph({
    inputs: [port('i', 'int64', []), port('go', 'bool', []), port('value', 'float32', [])],
    nodes: [node(name, 'value', 'next'), node('Identity', 'go', 'stay')],
    outputs: [port('stay', 'bool', []), port('next', 'float32', [])],
  });
  return makeModel({
    nodes: [node('Loop', 'n,, zero', 'y', { body: { g: body } })],
    inputs: [port('n', 'int64', [])],
    outputs: [port('y', 'float32', [])],
    weights: { zero: scalar('float32', 0) },
  });
}

/** y = -x, from inside `depth` nested If nodes. */
export function nestedModel(depth: number, operator = 'Neg'): Uint8Array {
  let nodes = [node(operator, 'x', `y${depth}`)];
  for (let level = depth; level > 0; level--) {
    const then_branch = { g: graph({ nodes, outputs: [`y${level}`] }) };
    const else_branch = { g: graph({ nodes: [node('Abs', 'x', `e${level}`)], outputs: [`e${level}`] }) };
    nodes = [node('If', 'go', `y${level - 1}`, { then_branch, else_branch })];
  }
  return makeModel({ nodes, inputs: [port('x', 'float32', [1, 1]), port('go', 'bool', [])], outputs: ['y0'] });
}
