#pragma once

namespace bann {

/// In bytes: the machine's memory, or less where a control group or `ulimit -v` says so.
double available_memory();

}  // namespace bann
