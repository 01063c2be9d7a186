// Writes a TFLite model of any length, which the committed fixtures cannot supply.

/** A 32-bit scalar, or something that writes itself and returns its position in words. */
type Field = number | undefined | ((words: number[]) => number);

function writeFields(words: number[], fields: readonly Field[]): void {
  const first = words.length;
  for (const field of fields) words.push(typeof field === 'number' ? field : 0);
  fields.forEach((field, index) => {
    if (typeof field === 'function') words[first + index] = 4 * (field(words) - first - index);
  });
}

const vector = (items: readonly Field[]) => (words: number[]) => {
  const position = words.push(items.length) - 1;
  writeFields(words, items);
  return position;
};

const table =
  (...fields: Field[]) =>
  (words: number[]) => {
    const slots = fields.map((field, index) => (field === undefined ? 0 : 4 + 4 * index));
    const halves = [4 + 2 * fields.length, 4 + 4 * fields.length, ...slots, 0];
    const vtable = words.length;
    for (let i = 0; i + 1 < halves.length; i += 2) words.push(halves[i] | (halves[i + 1] << 16));
    const position = words.push(4 * (words.length - vtable)) - 1;
    writeFields(words, fields);
    return position;
  };

const nameX = (words: number[]): number => words.push(1, 'x'.charCodeAt(0)) - 2;

/** From the float input "x", through TANH and NEG in turn. */
export function tfliteChain(nodes: number, dims: readonly number[]): Uint8Array {
  const [TANH, NEG, VERSION, TFL3] = [28, 59, 3, 0x334c4654];
  const tensors = Array.from({ length: nodes + 1 }, (_, i) => table(vector(dims), 0, 0, i === 0 ? nameX : undefined));
  const operators = Array.from({ length: nodes }, (_, i) => table(i % 2, vector([i]), vector([i + 1])));
  const graph = table(vector(tensors), vector([0]), vector([nodes]), vector(operators));
  const codes = vector([TANH, NEG].map((code) => table(code, undefined, 1, code)));
  const words: number[] = [];
  writeFields(words, [table(VERSION, codes, vector([graph]), undefined, vector([table()])), TFL3]);
  return new Uint8Array(Int32Array.from(words).buffer);
}
