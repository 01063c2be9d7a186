// Rewrites `exports` and `typesVersions` in package.json. docs/deployment.md says which tool takes which condition.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { entryPoints } from './bundle/entry-points.js';
import { projectRoot } from './process.js';

const file = join(projectRoot, 'package.json');
const manifest = JSON.parse(readFileSync(file, 'utf8')) as object;
writeFileSync(file, `${JSON.stringify({ ...manifest, ...entryPoints() }, null, 2)}\n`);
