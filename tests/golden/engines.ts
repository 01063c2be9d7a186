// The engines that kernels are checked in, and the dot product that each must use. The CPU is learnt from the operating
// system, so that a probe which goes wrong cannot excuse itself.
import { existsSync, readFileSync } from 'node:fs';

import { ARM_ENGINES, needsEmulatedArm } from '../support/emulated-arm.js';
import { needsChromium, needsVnniSwitch, needsWebKit, type EngineName, type Requirement } from '../support/index.js';
import type { Mode } from './bounds.js';

export interface TestedEngine {
  name: EngineName;
  needs: Requirement[];
  threads: number;
  modes: Mode[];
  /** Matches the name of the kernel that multiplies by small weights. */
  dot: RegExp;
  /** Whether it runs only the quantized models and one float model. */
  isBrief?: boolean;
}

const PLAIN = /_dot16/;
const ON_ARM = /_sdot/;
const WITHOUT_VNNI = process.arch === 'arm64' ? ON_ARM : /_bounded/;
const hasVnni = existsSync('/proc/cpuinfo') && /\bavx_vnni\b/.test(readFileSync('/proc/cpuinfo', 'utf8'));
// Linux does not tell of AVX-VNNI-INT8, with which V8 multiplies signed bytes.
const IN_V8 = hasVnni ? /_[su]dot/ : WITHOUT_VNNI;
const nodeVersion = parseInt(process.versions.node);
const IN_THIS_NODE = nodeVersion < 21 ? PLAIN : nodeVersion < 23 ? WITHOUT_VNNI : IN_V8;

// The reference backend is the same code in both modules, and slow, so one engine runs it.
export const ENGINES: TestedEngine[] = [
  { name: 'node', needs: [], threads: 1, modes: ['simd', 'exact'], dot: IN_THIS_NODE },
  { name: 'node24', needs: [needsVnniSwitch()], threads: 1, modes: ['simd', 'exact', 'reference'], dot: IN_V8 },
  {
    name: 'node24-without-vnni',
    needs: [needsVnniSwitch()],
    threads: 1,
    modes: ['simd', 'exact'],
    dot: WITHOUT_VNNI,
    isBrief: true,
  },
  { name: 'chromium', needs: [needsChromium], threads: 2, modes: ['simd', 'exact'], dot: IN_V8 },
  { name: 'webkit', needs: [needsWebKit], threads: 2, modes: ['simd', 'exact'], dot: PLAIN },
  ...ARM_ENGINES.map((name): TestedEngine => ({
    name,
    needs: [needsEmulatedArm],
    threads: 1,
    modes: [name.endsWith('hot') ? 'simd' : 'exact'],
    dot: ON_ARM,
    isBrief: true,
  })),
];
