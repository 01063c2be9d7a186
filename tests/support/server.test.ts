import { join } from 'node:path';

import { expect, test } from '@jest/globals';

import { projectRoot, serve } from './index.js';

test('the server isolates its pages, and serves nothing outside its folders', async () => {
  const server = await serve({ folders: { '/': join(projectRoot, 'tests') } });
  try {
    const inside = await fetch(`${server.url}support/index.ts`);
    expect(inside.status).toBe(200);
    expect(inside.headers.get('cross-origin-embedder-policy')).toBe('require-corp');
    expect((await fetch(`${server.url}..%2fpackage.json`)).status).toBe(404);
    expect((await fetch(`${server.url}%`)).status).toBe(400);
  } finally {
    await server.close();
  }
});
