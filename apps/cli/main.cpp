#include "command.hpp"

int main(int argc, char** argv) { return bann::app::run_program({argv + 1, argv + argc}); }
