import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { machine, tmpdir } from 'node:os';
import { join } from 'node:path';

import { connectPolling, pollingScript, type Connection } from './polling-engine.js';
import { findOnPath } from './process.js';

/** The small browser of Debian's libwebkit2gtk-4.1-0, which has Safari's engine. */
const MINI_BROWSER = `/usr/lib/${machine()}-linux-gnu/webkit2gtk-4.1/MiniBrowser`;

export const WEBKIT_PACKAGES = "Debian's libwebkit2gtk-4.1-0, xvfb and xauth";
export const hasWebKit = (): boolean => existsSync(MINI_BROWSER) && Boolean(findOnPath('xvfb-run'));

/** Makes a page answer the calls of `connectWebKit` with the exports of `module`. */
export const pollingTag = (module: string): string =>
  `<script type="module">${pollingScript(module, 'location.hash.slice(1)')}</script>`;

/** Shows a page that has a `pollingTag`, without a screen. */
export async function connectWebKit(pageUrl: string): Promise<Connection> {
  if (!hasWebKit()) throw new Error(`WebKit was not found. Install ${WEBKIT_PACKAGES}.`);
  const home = mkdtempSync(join(tmpdir(), 'lanewise-webkit-'));
  const connection = await connectPolling((url) => ({
    program: 'xvfb-run',
    args: ['--auto-servernum', MINI_BROWSER, `${pageUrl}#${url}`],
    env: { TMPDIR: home, XDG_CACHE_HOME: home, XDG_CONFIG_HOME: home, XDG_DATA_HOME: home },
  }));
  return {
    ...connection,
    async close() {
      await connection.close();
      rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
