// Where the benchmark's page runs: in Chromium, in WebKit, or in this Node.
import { launchChromium } from '../scripts/chromium.js';
import type { Server } from '../scripts/server.js';
import { connectWebKit } from '../scripts/webkit.js';
import type * as coldStart from './page/cold-start.js';
import type * as measure from './page/measure.js';

type PageModule = typeof measure & Pick<typeof coldStart, 'coldStart'>;

export interface BenchPage {
  call<Name extends keyof PageModule>(name: Name, ...args: Parameters<PageModule[Name]>): ReturnType<PageModule[Name]>;
  close(): Promise<void>;
}

export interface Engine {
  name: string;
  open(server: Server): Promise<BenchPage>;
  close(): Promise<void>;
}

/** Each page has a context of its own, with nothing cached. */
export async function chromiumEngine(flags: readonly string[]): Promise<Engine> {
  const browser = await launchChromium(flags);
  return {
    name: `Chromium ${browser.version()}`,
    async open(server) {
      const page = await browser.newPage();
      await page.goto(server.url);
      return {
        call: (name, ...args) =>
          page.evaluate(
            `import('/${name === 'coldStart' ? 'cold-start' : 'measure'}.js').then((page) => page.${name}(...${JSON.stringify(args)}))`,
          ) as never,
        close: () => page.close(),
      };
    },
    close: () => browser.close(),
  };
}

export function webKitEngine(): Engine {
  return {
    name: 'WebKit',
    async open(server) {
      const connection = await connectWebKit(`${server.url}webkit.html`);
      // It is this engine's only page.
      this.close = () => connection.close();
      return { call: (name, ...args) => connection.call(name, args) as never, close: () => connection.close() };
    },
    close: () => Promise.resolve(),
  };
}

export function nodeEngine(): Engine {
  const close = (): Promise<void> => Promise.resolve();
  return {
    name: `Node ${process.versions.node}`,
    async open() {
      const page = (await import('./page/measure.js')) as unknown as Record<string, (...args: unknown[]) => never>;
      return { call: (name, ...args) => page[name](...args), close };
    },
    close,
  };
}
