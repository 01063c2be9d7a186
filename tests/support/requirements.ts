import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';

import { describe, test } from '@jest/globals';

import { findChromium } from '../../scripts/chromium.js';
import { findOnPath } from '../../scripts/process.js';
import { sharedPath } from '../../scripts/shared.js';
import { findToolchain } from '../../scripts/toolchain/toolchain.js';
import { hasWebKit, WEBKIT_PACKAGES } from '../../scripts/webkit.js';

/** Something outside the checkout that a test needs. */
export interface Requirement {
  met: boolean;
  /** Completes "needs ...". */
  what: string;
}

export const needsShared: Requirement = { met: existsSync(sharedPath('models')), what: 'the models in ../shared' };
export const needsChromium: Requirement = {
  met: Boolean(findChromium()),
  what: 'Chromium on the PATH or in $CHROMIUM',
};

export const needsWebKit: Requirement = { met: hasWebKit(), what: WEBKIT_PACKAGES };

/** A V8 that uses AVX-VNNI where the CPU has it, and can be told not to. */
export function needsVnniSwitch(): Requirement {
  const options = execFileSync(findToolchain().node, ['--v8-options'], { encoding: 'utf8' });
  return { met: options.includes('--enable-avx-vnni-int8'), what: 'conda, or Node.js 24 or later' };
}

export function needsNode24(): Requirement {
  return { met: findToolchain().nodeHasRelaxedSimd, what: 'conda, or Node.js 22 or later' };
}

export function needsProgram(program: string): Requirement {
  return { met: Boolean(findOnPath(program)), what: `${program} on the PATH` };
}

/** `describe`, or one skipped test that says what is lacking; then `body` is not called. CI fails on any skip. */
export function describeWhen(requirements: readonly Requirement[], name: string, body: () => void): void {
  const lacking = requirements.filter(({ met }) => !met).map(({ what }) => what);
  if (lacking.length === 0) describe(name, body);
  else test.skip(`${name} (skipped: needs ${lacking.join(' and ')})`, () => undefined);
}
