// Runs the cases with the module that this Node.js gets, and prints a `Report` as JSON.
import { cpuInfo, Session, type LoadOptions } from 'lanewise';

import { makeModel, noise, port } from '../../onnx/make-model.js';
import { tensorOf } from '../../onnx/protos.js';
import { excess } from '../../random-graphs/compare.js';
import { Dice } from '../../random-graphs/dice.js';
import { CASES, type Case } from './cases.js';

export interface Report {
  relaxedSimd: boolean;
  faults: string[];
}

const ODD_NUMBERS = [NaN, Infinity, -Infinity];

/** Each input gets each odd number at its ends and within, and then all get many. */
function trials({ inputs }: Case): Record<string, number[]>[] {
  const dice = new Dice(0);
  const entries = Object.entries(inputs).map(
    ([name, dims]) => [name, Array.from(noise(dims).data as Float32Array)] as const,
  );
  const finite = Object.fromEntries(entries);
  const single = entries.flatMap(([name, values]) =>
    ODD_NUMBERS.flatMap((odd) =>
      [0, dice.between(1, values.length - 2), -1].map((index) => ({ ...finite, [name]: values.with(index, odd) })),
    ),
  );
  const many = [2, 20, 200].flatMap((rarity) =>
    [ODD_NUMBERS, ODD_NUMBERS.slice(1)].map((odd) =>
      Object.fromEntries(
        entries.map(([name, all]) => [name, all.map((x) => (dice.oneIn(rarity) ? dice.pick(odd) : x))]),
      ),
    ),
  );
  return [...single, ...many, finite];
}

async function faultsOf(each: Case): Promise<string[]> {
  const { name, kernel, nodes, inputs, weights, options, bound = 1e-4 } = each;
  const ports = Object.entries(inputs).map(([input, dims]) => port(input, 'float32', dims));
  const model = makeModel({ opset: 23, nodes, inputs: ports, weights, outputs: ['y'] });
  const runs = trials(each).map((trial) => ({
    feeds: Object.fromEntries(
      Object.entries(inputs).map(([input, dims]) => [input, tensorOf('float32', dims, trial[input])]),
    ),
    expected: each.expected(trial),
  }));
  const settings: Record<string, LoadOptions> = {
    narrow: { threads: 1, backendOptions: { simd: { ...options, tile: 'narrow' } } },
    wide: { backendOptions: { simd: { ...options, tile: 'wide' } } },
    ...(!options && { reference: { threads: 1, backends: ['reference'] } }),
  };
  const faults = [];
  for (const [setting, loading] of Object.entries(settings)) {
    using session = await Session.load(model, loading);
    const found = runs.map(({ feeds, expected }) => {
      const { y } = session.runSync(feeds);
      return excess({ ...y, dims: [y.data.length] }, tensorOf('float32', [expected.length], expected), bound);
    });
    const trial = found.findIndex(Boolean);
    if (trial >= 0) faults.push(`${name} (${setting}), trial ${trial}: ${found[trial]}`);
    if (setting !== 'narrow') continue;
    // The last trial is finite. On the others, attention may hand over to the reference kernel.
    const kernels = (await session.profile(runs[runs.length - 1].feeds)).map((step) => step.kernel);
    if (!kernels.includes(kernel)) faults.push(`${name} ran ${kernels.join()}, not ${kernel}`);
  }
  return faults;
}

const report: Report = { relaxedSimd: (await cpuInfo()).relaxedSimd, faults: [] };
for (const each of CASES) report.faults.push(...(await faultsOf(each)));
console.log(JSON.stringify(report));
