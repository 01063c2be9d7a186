import { hubFiles } from '../../examples/model-files.js';
import type { Requirement } from './requirements.js';

/** Downloads the files, unless they are in the cache. */
export function needsHubFiles(repository: string, names: readonly string[]): Promise<Requirement> {
  const what = `${repository} from huggingface.co`;
  return Promise.all(names.map(hubFiles(repository))).then(
    () => ({ met: true, what }),
    (error: unknown) => ({ met: false, what: `${what} (${String(error)})` }),
  );
}
