// GCC takes the sources that a unit includes for headers, and so warns about
// their unnamed namespaces.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif
