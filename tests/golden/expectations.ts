import type { Report } from './checks.js';

const MAX_ARENA_TO_LIVE = 1.2;

/** The convolutions and matrix products that the SIMD backend left to the reference backend. */
export function slowProducts({ profile }: Report): string[] {
  return profile
    .filter(({ op, backend }) => backend === 'reference' && /conv|matmul|gemm|fully_?connected/i.test(op))
    .map(({ op, name }) => `${op} ${name}`);
}

export const arenaLimit = ({ memory }: Report): number => MAX_ARENA_TO_LIVE * memory.live;
