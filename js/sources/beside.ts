// Finds a weights file beside its model, and never outside the model's folder.
import { LanewiseError, quote } from '../errors.js';
import { nodeModule } from '../host.js';
import { describeImpostor } from './web-page.js';
import type { ModelFile } from './model-file.js';

const CURE = 'Put it beside the model, or hand it over in the option externalData.';

export function missingWeights(location: string, problem: string, cause?: unknown): LanewiseError {
  return new LanewiseError('EXTERNAL_DATA', `the weights file ${quote(location)} ${problem} ${CURE}`, { cause });
}

export function checkIsWeights(location: string, file: ModelFile): ModelFile {
  const impostor = describeImpostor(file);
  if (impostor) throw missingWeights(location, `is missing: ${impostor} came in its place.`);
  return file;
}

export function segmentsOf(location: string): string[] {
  const segments = location.split(/[\\/]/);
  if (segments[0] === '' || /[:\0]/.test(location) || segments.includes('..')) {
    throw missingWeights(location, "lies outside the model's folder, and is refused.");
  }
  return segments;
}

/** Model caches make both files links into one other folder, so the folder of the model's real file counts too. */
export function pathBeside(modelPath: string, location: string): string {
  const { realpathSync } = nodeModule('fs');
  const path = nodeModule('path');
  const wanted = path.join(path.dirname(modelPath), ...segmentsOf(location));
  let real: string;
  try {
    real = realpathSync(wanted);
  } catch (cause) {
    throw missingWeights(location, `is not at ${quote(wanted)}.`, cause);
  }
  const folders = [realpathSync(path.dirname(modelPath)), path.dirname(realpathSync(modelPath))];
  if (folders.some((folder) => real.startsWith(path.join(folder, path.sep)))) return real;
  throw missingWeights(location, "is a link to outside the model's folder, and is refused.");
}

/** With the model's query, which may name its revision or sign its folder. */
export function urlBeside(modelUrl: string, location: string): string {
  return new URL(segmentsOf(location).map(encodeURIComponent).join('/') + new URL(modelUrl).search, modelUrl).href;
}
