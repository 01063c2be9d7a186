// Builds and runs the C++ tests.
//
//   test-cpp.ts [PATTERN...] [--relaxed | --sanitize address,undefined | --sanitize thread [--pool]] [--case WILDCARD]
import { parseArgs } from 'node:util';

import { runCppTests } from './doctest.js';
import { main } from './process.js';

await main(() => {
  const { values, positionals } = parseArgs({
    options: {
      relaxed: { type: 'boolean' },
      sanitize: { type: 'string' },
      pool: { type: 'boolean' },
      case: { type: 'string' },
    },
    allowPositionals: true,
  });
  if (runCppTests({ ...values, patterns: positionals }).failed > 0) process.exitCode = 1;
});
