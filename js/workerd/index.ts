// The package for Cloudflare's workerd, which compiles no wasm while it runs, and takes only what the code imports.
import { configure } from '../index.js';
import { wasm } from './files.js';

export * from '../index.js';
export { default } from '../index.js';

configure({ wasm });
