import type { Peer } from '../js/workbench/race/peers.js';
import type { Timing } from '../js/workbench/race/timing.js';

export interface Check {
  /** The largest of any output, over that output's largest magnitude. */
  error: number;
  passes: boolean;
  /** Whether an output was compared by its percentiles, rather than element by element. */
  byPercentiles: boolean;
}

export interface ModelResult {
  name: string;
  network: string;
  precision: 'float' | 'int8';
  headline: boolean;
  lanewise: Timing;
  /** Milliseconds from the file's bytes to a session. */
  load?: number;
  check?: Check;
  /** Of the layers' time. */
  referenceShare?: number;
  /** Lanewise with other options, another build of it, or onnxruntime-node. */
  versus: Record<string, Timing>;
  peer?: { name: Peer; timing?: Timing; load?: number; failure?: string };
}

export interface Results {
  setting: { cpu: string; engine: string; cpuModel: string; threads: number; flags: string[] };
  models: ModelResult[];
  /** Milliseconds from the import to the first result, by engine and file. */
  coldStart?: Record<string, number>;
  calls?: Record<string, Timing>;
}

export interface Summary {
  precision: ModelResult['precision'] | 'all';
  peer: Peer;
  count: number;
  geometricMean: number;
  worst: { name: string; ratio: number };
}

/** How many times as fast as its peer Lanewise ran the same file. */
export function speedUp({ lanewise, peer }: ModelResult): number | undefined {
  return peer?.timing && peer.timing.median / lanewise.median;
}

export function summarize(models: readonly ModelResult[]): Summary[] {
  return (['LiteRT.js', 'onnxruntime-web'] as const).flatMap((peer) =>
    (['float', 'int8', 'all'] as const).flatMap((precision): Summary[] => {
      const ratios = models
        .filter((model) => model.headline && [model.precision, 'all'].includes(precision) && model.peer?.name === peer)
        .map((model) => ({ name: model.name, ratio: speedUp(model) ?? 0 }))
        .filter(({ ratio }) => ratio > 0)
        .sort((a, b) => a.ratio - b.ratio);
      if (ratios.length === 0) return [];
      const meanLog = ratios.reduce((sum, { ratio }) => sum + Math.log(ratio), 0) / ratios.length;
      return [{ precision, peer, count: ratios.length, geometricMean: Math.exp(meanLog), worst: ratios[0] }];
    }),
  );
}

export function byNetwork<Model extends { network: string }>(models: readonly Model[]): Model[][] {
  const networks = new Set(models.map(({ network }) => network));
  return [...networks].map((network) => models.filter((model) => model.network === network));
}
