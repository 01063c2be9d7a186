// Finds the model among the files that a visitor has given.
import { ModelSlot } from '../model-slot.js';
import { kindOf } from '../page/files.js';

/** MXNet writes its list of nodes first. */
const SYMBOL = /^\W*\{\s*"nodes"\s*:/;

export interface ModelFiles {
  file: File;
  /** Other files that belong to it. */
  weights: File[];
  slot: ModelSlot;
}

export const isSymbol = async (file: File): Promise<boolean> =>
  /-symbol\.json$/i.test(file.name) || (/\.json$/i.test(file.name) && SYMBOL.test(await file.slice(0, 100).text()));

/** The model is the newest file with a model's extension, or else one of no known kind. Others of no known kind are its weights. */
export async function findModel(files: readonly File[]): Promise<ModelFiles | undefined> {
  const areSymbols = await Promise.all(files.map(isSymbol));
  const unknown = files.filter((file) => !kindOf(file));
  const params = files.findLast((file) => kindOf(file) === 'weights');
  const symbol = params && files.findLast((_, at) => areSymbols[at]);
  if (symbol) return { file: symbol, weights: [params], slot: new ModelSlot({ symbol, params }) };
  const file = files.findLast((other) => kindOf(other) === 'model') ?? unknown.at(0);
  if (!file) return undefined;
  const weights = /\.(tf)?lite$/i.test(file.name) ? [] : unknown.filter((other) => other !== file);
  return {
    file,
    weights,
    slot: new ModelSlot(file, { externalData: Object.fromEntries(weights.map((other) => [other.name, other])) }),
  };
}
