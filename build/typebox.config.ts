import { defineConfig } from 'vite';

// Replaces the compiler's dist/rules/typebox.js with a bundle that does the same, and loads faster.
export default defineConfig({
  build: {
    lib: { entry: 'src/rules/typebox.ts', formats: ['es'], fileName: () => 'typebox.js' },
    outDir: 'dist/rules',
    emptyOutDir: false,
    minify: false,
    target: 'node20',
    license: { fileName: 'licenses.md' },
  },
});
