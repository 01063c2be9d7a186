import type { Browser } from 'playwright-core';

import { findOnPath } from './process.js';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];

export function findChromium(): string | undefined {
  return process.env.CHROMIUM ?? NAMES.map(findOnPath).find(Boolean);
}

/** Starts a headless Chromium. Playwright's own flags turn off its background networking. */
export async function launchChromium(args: readonly string[] = []): Promise<Browser> {
  const executablePath = findChromium();
  if (!executablePath) throw new Error('Chromium was not found. Put it on the PATH, or its path in $CHROMIUM.');
  const { chromium } = await import('playwright-core');
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic', ...args] });
}
