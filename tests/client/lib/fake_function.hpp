#pragma once

/// A CUfunction of the fake driver is the address of one of these.
struct FakeFunction {
  const char* name;
  int attributes[16];  // indexed by CUfunction_attribute
};
