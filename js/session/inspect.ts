import { LanewiseError } from '../errors.js';
import { findOperator } from '../operators.js';
import { readOptions } from '../options.js';
import { unlessAborted } from '../host.js';
import { withFittingRuntime } from '../runtime/full-module.js';
import { withSources } from '../sources/external-data.js';
import type { ModelSource } from '../sources/resolve.js';
import { withSupply } from '../sources/supply.js';
import { toDescription } from './engine.js';
import { IMPORT_RULES } from './rules.js';
import type { ImportOptions, ModelDescription } from './types.js';

export interface OperatorUse {
  name: string;
  count: number;
  supported: boolean;
}

export interface Inspection extends ModelDescription {
  /** The elements of all its constants. */
  parameters: number;
  weightBytes: number;
  /** As the file spells them, in alphabetical order. */
  operators: OperatorUse[];
  /** What Lanewise lacks to load the model, or empty. With a problem there are no ports, labels or weights. */
  problem: string;
}

/** Describes a model without preparing it to run. An unsupported operator is part of the answer, not an error. */
export async function inspect(source: ModelSource, options?: ImportOptions): Promise<Inspection> {
  const { externalData, cache, fetch, signal, onProgress, ...settings } = readOptions('inspect', options, IMPORT_RULES);
  return withSupply(source, { externalData, cache, fetch, signal, onProgress, isPartial: true }, (supply) =>
    withFittingRuntime(async (runtime) => {
      const parts = Promise.all([supply.files, runtime.ready]);
      const [files, { bridge, isFull }] = await unlessAborted(parts, supply.signal);
      const inspection = await withSources(files, bridge.heap, supply, ({ model, ...others }) => {
        return toDescription(
          bridge.call('model.inspect', model, { ...settings, ...others, findOperator }),
        ) as Inspection;
      });
      if (inspection.problem && !isFull) throw new LanewiseError('UNSUPPORTED_OPERATOR', inspection.problem);
      return inspection;
    }, supply.signal),
  );
}
