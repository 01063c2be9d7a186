import { join } from 'node:path';

import { projectRoot } from './process.js';

/** A path in the folder of published models, inputs and suites, which lies beside the checkout. */
export function sharedPath(...parts: string[]): string {
  return join(process.env.LANEWISE_SHARED ?? join(projectRoot, '..', 'shared'), ...parts);
}
