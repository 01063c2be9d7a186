// Writes the demo into build/demo and, unless --build-only is given, serves it.
import { join } from 'node:path';
import { parseArgs } from 'node:util';

import { buildDemoSite } from './demo-site.js';
import { main, projectRoot } from './process.js';
import { serve } from './server.js';

await main(async () => {
  const { values } = parseArgs({
    options: { 'build-only': { type: 'boolean' }, port: { type: 'string', default: '8080' } },
  });
  const site = join(projectRoot, 'build', 'demo');
  await buildDemoSite(site, projectRoot);
  if (values['build-only']) {
    console.log(`The static site is in ${site}`);
    return;
  }
  const server = await serve({ folders: { '/': site }, port: Number(values.port) }).catch((error: Error) => {
    throw new Error(`${error.message}. Try: npm run demo -- --port 0`);
  });
  console.log(`The demo is at ${server.url} (Ctrl+C stops it)`);
});
