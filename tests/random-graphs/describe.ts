import type { onnx } from 'onnx-proto';

import { isFixed } from './dims.js';
import type { RandomGraph } from './generate.js';

/** A line for each node. An axis whose size varies shows that of each run. */
export function describeGraph({ draft, outputs }: RandomGraph): string {
  const values = new Map([...draft.inputs, ...draft.constants, ...draft.computed].map((value) => [value.name, value]));
  const shown = (name: string): string => {
    const value = values.get(name);
    if (!value) return name;
    if (value.tensor && value.tensor.data.length <= 8) return `{${value.tensor.data.join()}}`;
    return `${name}:${value.type}[${value.dims.map((dim) => (isFixed(dim) ? dim[0] : dim.join('|'))).join()}]`;
  };
  const attribute = ({ name, i, f, s, ints, g }: onnx.IAttributeProto): string =>
    g ? `\n  ${name} {\n${lines(g.node!).replace(/^/gm, '    ')} }` : ` ${name}=${i ?? f ?? s ?? ints}`;
  const lines = (nodes: onnx.INodeProto[]): string =>
    nodes
      .map((node) => {
        const [results, operands] = [node.output!, node.input!].map((names) => names.map(shown).join(', '));
        return `${results} = ${node.opType}(${operands})${node.attribute!.map(attribute).join('')}`;
      })
      .join('\n');
  return `${lines(draft.nodes)}\noutputs: ${outputs.map(({ name }) => name).join(', ')}`;
}
