/* The operations on tensors. */
#include "binding.h"

PyMethodDef twpy_operation_functions[] = {
    {0},
};
