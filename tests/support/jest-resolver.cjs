const { existsSync } = require('node:fs');
const { resolve } = require('node:path');

/** TypeScript imports `./a.ts` as `./a.js`. */
module.exports = (request, options) => {
  const source = resolve(options.basedir, request.replace(/\.js$/, '.ts'));
  const isSource = request.startsWith('.') && request.endsWith('.js') && existsSync(source);
  return options.defaultResolver(isSource ? source : request, options);
};
