// The host provides these modules, so the bundler must leave them alone.
export default { external: [/^rowgate:/] };
