// The makers' arm64 builds of Deno (V8) and Bun (JavaScriptCore), under qemu. They show values and kernel choice.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';

import { findOnPath } from '../../scripts/process.js';
import { cached } from '../../scripts/toolchain/cache.js';
import type { Command } from '../../scripts/polling-engine.js';
import type { Requirement } from './requirements.js';

/** A cold engine stays in its baseline tier, and a hot one optimises a kernel before it has done much work. */
export const ARM_ENGINES = ['arm-v8-cold', 'arm-v8-hot', 'arm-jsc-cold', 'arm-jsc-hot'] as const;
export type ArmEngineName = (typeof ARM_ENGINES)[number];

const QEMU = 'qemu-aarch64-static';
const LIBRARIES = '/usr/aarch64-linux-gnu';
const DENO = '@deno/linux-arm64-glibc@2.9.10';
const BUN = '@oven/bun-linux-aarch64@1.5.0';

const JSC_COLD = { BUN_JSC_useOMGJIT: '0' };
const JSC_HOT = {
  BUN_JSC_useConcurrentJIT: '0',
  BUN_JSC_thresholdForBBQOptimizeAfterWarmUp: '0',
  BUN_JSC_thresholdForOMGOptimizeAfterWarmUp: '15000',
};

export const needsEmulatedArm: Requirement = {
  met: Boolean(findOnPath(QEMU)) && existsSync(join(LIBRARIES, 'lib', 'libgcc_s.so.1')),
  what: "Debian's qemu-user-static, libc6-arm64-cross and libgcc-s1-arm64-cross",
};

/** npm would refuse to install a package for another CPU, so it is only fetched. */
function unpacked(spec: string): string {
  const folder = cached(spec.replace(/^@/, '').replace(/[/@]/g, '-'), (empty) => {
    mkdirSync(empty);
    const tarball = execFileSync('npm', ['pack', '--silent', spec], { cwd: empty, encoding: 'utf8' }).trim();
    execFileSync('tar', ['xf', tarball], { cwd: empty });
  });
  return join(folder, 'package');
}

export function armCommand(name: ArmEngineName, script: string, url: string): Command {
  const isHot = name.endsWith('hot');
  const qemu = ['-L', LIBRARIES, '-cpu', 'neoverse-n1'];
  if (name.includes('jsc')) {
    return {
      program: QEMU,
      args: [...qemu, join(unpacked(BUN), 'bin', 'bun'), '--no-install', script, url],
      env: { DO_NOT_TRACK: '1', ...(isHot ? JSC_HOT : JSC_COLD) },
    };
  }
  const permissions = ['--allow-read', '--allow-sys', '--allow-env', '--allow-net=127.0.0.1'];
  const tier = `--v8-flags=${isHot ? '--no-liftoff' : '--liftoff-only'}`;
  return {
    program: QEMU,
    args: [...qemu, join(unpacked(DENO), 'deno'), 'run', ...permissions, tier, script, url],
    env: { DENO_NO_UPDATE_CHECK: '1' },
  };
}
