// The whole C++ interface.
#pragma once

#include "samebits/logits.hpp"
#include "samebits/select.hpp"
#include "samebits/slots.hpp"
#include "samebits/states.hpp"
#include "samebits/topk.hpp"
