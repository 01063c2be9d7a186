import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

/** Toolchains live outside the checkout, so that all checkouts share them and the system libraries that they build. */
export function cacheFolder(): string {
  return process.env.LANEWISE_CACHE ?? join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'lanewise');
}

/** Returns the cache's folder `name`, which `install` fills on first use, and again if it was interrupted. */
export function cached(name: string, install: (folder: string) => void): string {
  const folder = join(cacheFolder(), name);
  const marker = join(folder, '.complete');
  if (!existsSync(marker)) {
    console.error(`Installing ${name} into ${cacheFolder()}`);
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(cacheFolder(), { recursive: true });
    install(folder);
    writeFileSync(marker, '');
  }
  return folder;
}
