"""A Mojo binding over libgridtune, for a kernel that was tuned from a manifest."""

from std.ffi import OwnedDLHandle, c_int


@fieldwise_init
struct Launch(ImplicitlyCopyable, Movable):
    """A gridtune_answer."""

    var grid_x: UInt32
    var grid_y: UInt32
    var grid_z: UInt32
    var block_x: UInt32
    var block_y: UInt32
    var block_z: UInt32
    var shared_bytes: UInt32
    var strategy: UInt32
    var origin: UInt32

    def grid_dim(self) -> Tuple[Int, Int, Int]:
        return (Int(self.grid_x), Int(self.grid_y), Int(self.grid_z))

    def block_dim(self) -> Tuple[Int, Int, Int]:
        return (Int(self.block_x), Int(self.block_y), Int(self.block_z))

    def is_empty(self) -> Bool:
        """There is no work: skip the launch."""
        return self.grid_x == 0

    def is_tuned(self) -> Bool:
        return self.origin != 0


struct Kernel(Movable):
    """One kernel on the current GPU. Keep it for as long as you launch."""

    var _library: OwnedDLHandle
    var _handle: Int

    def __init__(out self, var name: String) raises:
        """Raises unless `gridtune tune` has run on the kernel's manifest."""
        self._library = OwnedDLHandle("libgridtune.so.0")
        self._handle = 0
        var handle = 0
        var status = self._library.call["gridtune_open_by_name", c_int](
            name.as_c_string_span().ptr(), 0, Pointer(to=handle)
        )
        self._handle = handle
        self._check(status)

    def __deinit__(deinit self):
        self._library.call["gridtune_close"](self._handle)

    def query(self, x: Int, y: Int = 1, z: Int = 1) raises -> Launch:
        var answer = Launch(0, 0, 0, 0, 0, 0, 0, 0, 0)
        self._check(
            self._library.call["gridtune_query", c_int](
                self._handle, x, y, z, Pointer(to=answer)
            )
        )
        return answer

    def _check(self, status: c_int) raises:
        if status != 0:
            var message = self._library.call[
                "gridtune_last_error", Pointer[UInt8, ImmutAnyOrigin]
            ]()
            raise Error(String(unsafe_from_utf8_ptr=message))
