"""The largest inputs that are read. Beyond these a file is refused at once, by name."""

# The wire format of protobuf allows no larger message. It bounds a file both packed and unpacked;
# an event file may be any size, and the bound holds for each of its records. A memory snapshot has it too.
MAX_MESSAGE_BYTES = 2**31 - 1

# Beyond its first bytes, a compressed file or an archive may unpack to this many times its size.
FREE_UNPACKED_BYTES = 128 << 20
MAX_UNPACK_RATIO = 200

# Levels of braces in a text or JSON file. Real profiles have about ten.
MAX_NESTING = 100

# Nodes in one run. The largest published graphs have a few hundred thousand.
MAX_NODES = 5_000_000

# Slices of a run that is replayed. Each takes about 450 bytes meanwhile.
MAX_REPLAYED_SLICES = 8_000_000

# Nodes of a graph once its function calls are unfolded, and calls within calls.
MAX_INLINED_NODES = 1_000_000
MAX_CALL_DEPTH = 100

# Elements of a whole-number constant whose values are kept, since it may hold sizes, axes or paddings.
MAX_SHAPE_CONSTANT = 64

# Levels of one node's name, and frames of one Python stack. A tree's size grows with their square.
MAX_SCOPE_DEPTH = 1_000
MAX_STACK_DEPTH = 5_000

# A memory snapshot's opcodes that make, fill or remember an object: so many, and one for every so many bytes.
# Before PyTorch 2.1, when no two entries shared a frame, a snapshot had up to three in 16 bytes.
FREE_PICKLE_OBJECTS = 1_000_000
BYTES_PER_PICKLE_OBJECT = 5

# A snapshot's distinct Python stacks, at 100 bytes a frame and one for each letter: 2 million usual frames.
MAX_SNAPSHOT_STACK_BYTES = 400_000_000
