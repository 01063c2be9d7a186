import type { onnx } from 'onnx-proto';

import { graph, node, port } from '../../onnx/make-model.js';
import { tensorOf } from '../../onnx/protos.js';
import { eachRun, fixed, isFull, mostElements, range, type Dims } from '../dims.js';
import type { Draft, Pattern, Value } from '../draft.js';

/** An If whose branches are made by `patterns`. */
export function branching(g: Draft, patterns: () => Pattern): Value {
  const { dice } = g;
  const x = g.pick();
  const isKnown = dice.oneIn(3);
  const choices = isKnown ? fixed(dice.between(0, 1)) : eachRun(() => dice.between(0, 1));
  const flags = choices.map((choice) => tensorOf('bool', [], [choice]));
  const condition = isKnown ? g.constant(flags[0]) : g.fed(flags);

  const branches = range(2).map(() => {
    const [outerNodes, outerPool, first] = [g.nodes, [...g.pool], g.computed.length];
    g.nodes = [];
    g.focus = x;
    const made = patterns()(g);
    const result = made?.type === x.type && made.dims.length === x.dims.length && g.pool.includes(made) ? made : x;
    const { nodes } = g;
    for (const value of g.computed.slice(first)) g.hidden.add(value);
    [g.nodes, g.pool] = [outerNodes, outerPool];
    return { nodes, result, name: g.name() };
  });
  const attributes = (isFlat: boolean) => {
    const [otherwise, then] = branches.map(({ nodes, result, name }) => ({
      g: graph({
        nodes: [...(isFlat ? [] : nodes), node('Identity', result.name, name)],
        outputs: [port(name, x.type)],
      }),
    }));
    return { then_branch: then, else_branch: otherwise };
  };
  const results = branches.map(({ result }) => result);
  const dims = x.dims.map((_, axis) => eachRun((run) => results[choices[run]].dims[axis][run]));
  const y = g.add('If', [condition], attributes(false), { type: x.type, dims });
  g.flatNodes[g.flatNodes.length - 1] = node('If', condition.name, y.name, attributes(true));
  return Object.assign(y, {
    isExact: results.every(({ isExact }) => isExact),
    isCoarse: results.some(({ isCoarse }) => isCoarse),
    isConstant: results.some(({ isConstant }) => isConstant),
    error: (bounds) => Math.max(...results.map((result) => bounds.error(result))),
  } satisfies Partial<Value>);
}

/** A Loop of exact operators, whose carried values may swap, stay as they are, grow, or be outer values. */
export const loop: Pattern = (g) => {
  const { dice } = g;
  const x = g.pick({ ranks: [1, 2, 3, 4], exact: true, fits: (dims) => mostElements(dims) < g.mostElements });
  const other = g.operand('float32', x.dims);
  const isKnown = dice.oneIn(2);
  const trips = isKnown ? fixed(dice.between(0, 4)) : eachRun(() => dice.between(0, 4));
  const counts = trips.map((count) => tensorOf('int64', [], [count]));

  const [turn, going, a, b, growing] = range(5).map(() => g.name());
  const nodes: onnx.INodeProto[] = [];
  const add = (operator: string, inputs: string[], attributes = {}): string => {
    nodes.push(node(operator, inputs.join(), g.name(), attributes));
    return nodes.at(-1)!.output![0];
  };
  const names = [x.name, other.name, a, b, a, b];
  for (let count = dice.between(0, 5); count > 0; count--) {
    const [left, right] = range(2).map(() => dice.pick(names));
    const made = dice.pick([
      () => add(dice.pick(['Neg', 'Relu', 'Abs']), [left]),
      () => add(dice.pick(['Add', 'Sub', 'Max']), [left, right]),
      () => add('Add', [left, add('Cast', [turn], { to: 1 })]),
      () => add('Reshape', [add('Flatten', [left], { axis: 0 }), add('Shape', [right])], { allowzero: 1 }),
    ])();
    names.push(made, made);
  }
  const [nextA, nextB, scanned] = range(3).map(() => add('Identity', [dice.pick(names)]));
  const grown = add('Concat', dice.shuffled([growing, dice.pick(names)]), { axis: 0 });
  const real = (name: string): onnx.IValueInfoProto => port(name, 'float32');
  // The dims of what no trip has scanned are not defined.
  const scans = isFull(trips) ? [scanned] : [];
  const body = graph({
    inputs: [port(turn, 'int64', []), port(going, 'bool', []), ...[a, b, growing].map(real)],
    outputs: [port(add('Identity', [going]), 'bool', []), ...[nextA, nextB, grown, ...scans].map(real)],
    nodes,
  });
  const all: Dims[] = [
    x.dims,
    x.dims,
    x.dims.with(
      0,
      eachRun((run) => x.dims[0][run] * (trips[run] + 1)),
    ),
    ...scans.map(() => [trips, ...x.dims]),
  ];
  const inputs = [isKnown ? g.constant(counts[0]) : g.fed(counts), g.scalar(1, 'bool'), x, other, x];
  return g.addMany(
    'Loop',
    inputs,
    { body: { g: body } },
    all.map((dims) => ({ type: 'float32', dims })),
  )[0];
};
