import { expect, test } from '@jest/globals';
import { Session } from 'lanewise';

test('a small symbol whose scales and ratios multiply to a gigabyte of anchors is refused', async () => {
  const list = `(${'1,'.repeat(8000)})`;
  const proposal = {
    op: '_contrib_Proposal',
    name: 'regions',
    attrs: { scales: list, ratios: list },
    inputs: Array.from({ length: 3 }, () => [0, 0]),
  };
  const symbol = Buffer.from(
    JSON.stringify({ nodes: [{ op: 'null', name: 'x', inputs: [] }, proposal], heads: [[1, 0]] }),
  );
  // The format's magic number, a reserved word, and no arrays or names.
  const params = new Uint8Array(BigInt64Array.of(0x112n, 0n, 0n, 0n).buffer);
  await expect(Session.load({ symbol, params })).rejects.toMatchObject({
    code: 'LIMIT_EXCEEDED',
    message: expect.stringMatching(/steps/),
  });
});
