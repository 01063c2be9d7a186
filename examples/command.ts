import { pathToFileURL } from 'node:url';

import { main } from '../scripts/process.js';

/** Runs `body` on the command line's arguments, unless the module is only being imported. */
export async function command(moduleUrl: string, body: (args: string[]) => Promise<void>): Promise<void> {
  if (moduleUrl === pathToFileURL(process.argv[1]).href) await main(() => body(process.argv.slice(2)));
}
