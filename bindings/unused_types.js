// Replaces Embind's conversions of strings and views with nothing. They ignore a failed allocation, so convert.cpp has
// its own, and they would add to every download.
addToLibrary({
  _embind_register_std_string__deps: [],
  _embind_register_std_string: (type, name) => {},
  _embind_register_std_wstring__deps: [],
  _embind_register_std_wstring: (type, size, name) => {},
  _embind_register_memory_view__deps: [],
  _embind_register_memory_view: (type, kind, name) => {},
});
