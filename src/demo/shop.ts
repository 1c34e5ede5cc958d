/** The project that the demos work on: a few lines of code, with real tests. */
export const SHOP = {
  'README.md': '# Shop\n\nThe sums behind a small shop. Money is in whole cents. `node --test` runs the tests.\n',
  'package.json': '{ "name": "shop", "private": true, "type": "module" }\n',
  ...feature('price', '(cents) => "$" + (cents / 100).toFixed(2)', { 'price(1250)': '$12.50' }),
};

/** A module that exports one function, and a test of what each call returns. */
export function feature(name: string, code: string, calls: Record<string, unknown>): Record<string, string> {
  return {
    [`src/${name}.js`]: `export const ${name} = ${code};\n`,
    [`test/${name}.test.js`]: assertions(name, calls),
  };
}

export function assertions(name: string, calls: Record<string, unknown>): string {
  const lines = Object.entries(calls).map(([call, value]) => `assert.equal(${call}, ${JSON.stringify(value)});\n`);
  return `import assert from 'node:assert/strict';\nimport { ${name} } from '../src/${name}.js';\n\n${lines.join('')}`;
}
