// Gives each thread the coordinates that it has in the launch that was asked for.
#pragma once

#include "client/model/keys/rewrite.hpp"
#include "client/ptx/rewrite/editor.hpp"

namespace gridtune::ptx {

/// Whether the name is one such as %tid.x or %nctaid.z.
bool is_coordinate(std::string_view name);

/// Adds the `AskedLaunch` as the kernel's last parameter.
void add_asked_launch(Function& kernel);
/// Loads the four bytes at this offset of it.
Operand asked_word(Editor& out, const Function& kernel, std::size_t offset);

/// Works the coordinates out from the real ones and from `copy_register`, skips blocks beyond the
/// grid, and adds the loop. Returns the first instruction that follows the body, at which every
/// thread arrives.
std::uint32_t remap_coordinates(Excerpt& excerpt, const Rewrite& rewrite, bool has_shared_memory);

}  // namespace gridtune::ptx
