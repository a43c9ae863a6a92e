/* C++ and Rust names as their authors wrote them. */
#pragma once

/* Replaces `*name`, from malloc(), if it is mangled. */
void demangle(char **name);
