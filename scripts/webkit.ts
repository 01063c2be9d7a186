import { existsSync } from 'node:fs';
import { machine } from 'node:os';

import { findOnPath } from './process.js';

/** The small browser of Debian's libwebkit2gtk-4.1-0, which has Safari's engine. */
const MINI_BROWSER = `/usr/lib/${machine()}-linux-gnu/webkit2gtk-4.1/MiniBrowser`;

export const hasWebKit = (): boolean => existsSync(MINI_BROWSER) && Boolean(findOnPath('xvfb-run'));

/** What shows `url` in WebKit without a screen, and keeps its files in `home`. End its whole process group. */
export function webKitCommand(
  url: string,
  home: string,
): { program: string; args: string[]; env: Record<string, string> } {
  return {
    program: 'xvfb-run',
    args: ['--auto-servernum', MINI_BROWSER, url],
    env: { TMPDIR: home, XDG_CACHE_HOME: home, XDG_CONFIG_HOME: home, XDG_DATA_HOME: home },
  };
}
