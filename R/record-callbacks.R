ending_hooks <- new.env(parent = emptyenv())
