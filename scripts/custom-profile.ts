// Finds the parts of the full profile that some models need, by leaving parts out for as long as nothing changes.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import type { GraphPrinter } from './graph-printer.js';

async function neededParts(printer: GraphPrinter, model: string, parts: number[]): Promise<number[]> {
  const expected = await printer.result(model, []);
  const dropped: number[] = [];
  const dropWhatCan = async (some: number[]): Promise<void> => {
    if ((await printer.result(model, [...dropped, ...some]).catch(() => '')) === expected) {
      dropped.push(...some);
    } else if (some.length > 1) {
      await dropWhatCan(some.slice(0, some.length >> 1));
      await dropWhatCan(some.slice(some.length >> 1));
    }
  };
  await dropWhatCan(parts);
  return parts.filter((part) => !dropped.includes(part));
}

/** Writes the source that cmake/modules.cmake links the custom modules from. */
export async function writeCustomProfile(printer: GraphPrinter, models: string[], buildFolder: string): Promise<void> {
  const all = Array.from({ length: await printer.partCount() }, (_, index) => index);
  const needed = new Set<number>();
  for (const model of models) (await neededParts(printer, model, all)).forEach((part) => needed.add(part));
  const parts = all.filter((part) => needed.has(part)).map((part) => `kFullParts[${part}]`);
  writeFileSync(
    join(buildFolder, 'custom_profile.cpp'),
    `#include "profiles/full.h"

std::span<const lanewise::Part> lanewise::profile_parts() {
  static constexpr Part kParts[] = {${parts.join(', ')}};
  return kParts;
}
`,
  );
}
