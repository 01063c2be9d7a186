// Installs the pinned npm packages unless they are there. Plain JavaScript: it runs before tsx exists.
import { execSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const root = new URL('../', import.meta.url);

/** @type {(url: URL) => { version?: string, dependencies?: object, devDependencies?: object }} */
const readManifest = (url) => (existsSync(url) ? JSON.parse(readFileSync(url, 'utf8')) : {});

const { dependencies, devDependencies } = readManifest(new URL('package.json', root));
const installed = Object.entries({ ...dependencies, ...devDependencies }).every(
  ([name, version]) => readManifest(new URL(`node_modules/${name}/package.json`, root)).version === version,
);
if (!installed) {
  // Unlike `npm ci`, this keeps the packages that are right. It follows the lock file all the same.
  execSync('npm install --no-save --include=dev --ignore-scripts --no-audit --no-fund --no-dry-run', {
    cwd: root,
    stdio: [0, 2, 2],
  });
}
