import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { projectRoot } from '../../scripts/process.js';

export interface InstalledPackage {
  tarball: string;
  /** A project whose only dependency is the tarball. Test files share it: add files under names of your own. */
  folder: string;
}

function hashOfPackage(): string {
  const hash = createHash('sha256').update(readFileSync(join(projectRoot, 'package.json')));
  for (const entry of readdirSync(join(projectRoot, 'dist'), { recursive: true, withFileTypes: true })) {
    if (entry.isFile()) hash.update(entry.name).update(readFileSync(join(entry.parentPath, entry.name)));
  }
  return hash.digest('hex').slice(0, 16);
}

function install(folder: string): void {
  const npm = (cwd: string, ...args: string[]) => execFileSync('npm', args, { cwd, encoding: 'utf8', stdio: 'pipe' });
  const packed = npm(projectRoot, 'pack', '--ignore-scripts', '--silent', '--pack-destination', folder).trim();
  renameSync(join(folder, packed), join(folder, 'lanewise.tgz'));
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ name: 'consumer', private: true, type: 'module' }));
  npm(folder, 'install', '--no-audit', '--no-fund', '--prefer-offline', './lanewise.tgz');
}

/** Packs dist/ as it stands and installs it, once for each build. */
export function installedPackage(): InstalledPackage {
  const parent = join(projectRoot, 'build', 'consumers');
  const name = hashOfPackage();
  const folder = join(parent, name);
  if (!existsSync(folder)) {
    mkdirSync(parent, { recursive: true });
    for (const stale of readdirSync(parent).filter((other) => !other.startsWith(name))) {
      rmSync(join(parent, stale), { recursive: true, force: true });
    }
    // Test files run side by side, so each installs apart and the first to finish wins.
    const draft = mkdtempSync(`${folder}-`);
    install(draft);
    if (existsSync(folder)) rmSync(draft, { recursive: true });
    else renameSync(draft, folder);
  }
  return { tarball: join(folder, 'lanewise.tgz'), folder };
}
