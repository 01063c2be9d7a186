import { copyOf } from '../tensor.js';
import type { Inputs } from './engine.js';
import type { AnyTensor, PackedValue } from './packed-values.js';

/** By an output's name, the position of the input that it only repeats, and that no node reads. */
export type PassedInputs = ReadonlyMap<string, number>;

export interface Bypass {
  /** For C++, which gets only the type and the dims of the inputs that are passed through, to check them. */
  sent: unknown[];
  /** Puts their copies among the outputs, where C++ has left null. */
  complete(outputs: PackedValue[]): PackedValue[];
}

/** Spares those inputs the way into the wasm heap and out of it. `names` are those of the run's outputs. */
export function bypass(passed: PassedInputs, inputs: Inputs, names: readonly string[]): Bypass {
  const sent: unknown[] = [...inputs];
  for (const position of passed.values()) {
    const input = inputs[position] as AnyTensor | null;
    sent[position] = input && { type: input.type, dims: input.dims };
  }
  const copies = names.map((name) => {
    const input = inputs[passed.get(name) ?? -1] as AnyTensor | null | undefined;
    return input && copyOf(input);
  });
  return { sent, complete: (outputs) => outputs.map((output, index) => copies[index] ?? output) };
}
