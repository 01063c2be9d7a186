import { expect, test } from '@jest/globals';

import { describeBothModules } from '../support/both-modules.js';
import type { Report } from './non-finite/check.js';

describeBothModules((run, isNode24) => {
  test('NaN and infinity pass through each float kernel as the definitions say', () => {
    const { relaxedSimd, faults } = run<Report>('tests/robustness/non-finite/check.ts');
    expect(faults).toEqual([]);
    if (isNode24) expect(relaxedSimd).toBe(true);
  });
});
