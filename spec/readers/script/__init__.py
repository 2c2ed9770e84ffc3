"""Machines and pipelines in TypeScript, JavaScript and MDXLD, read without running them."""
