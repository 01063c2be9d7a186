import type { Store } from './store.js';

/** The Cache API takes only web addresses as keys. This one can never be a real one. */
const PREFIX = 'https://lanewise.invalid/';

export async function openBrowserStore(cacheName: string): Promise<Store> {
  const cache = await caches.open(cacheName);
  return {
    read: async (name) => (await cache.match(PREFIX + name))?.body ?? undefined,
    async write(name, pieces) {
      // A Blob for each piece, awaited so that the browser has taken it over, and the page is never held up for long.
      const parts: Blob[] = [];
      for (const piece of pieces) {
        const part = new Blob([piece]);
        parts.push(part);
        await part.slice(0, 1).arrayBuffer();
      }
      await cache.put(PREFIX + name, new Response(new Blob(parts)));
    },
    async remove(name) {
      await cache.delete(PREFIX + name);
    },
    async list() {
      const urls = (await cache.keys()).map(({ url }) => url);
      return urls.filter((url) => url.startsWith(PREFIX)).map((url) => url.slice(PREFIX.length));
    },
  };
}
