/* SPDX-License-Identifier: GPL-2.0 */
/* The trace unit's numbers for the types of exception that the decoder treats apart. */
#ifndef TRBE_BASE_EXCEPTION_H
#define TRBE_BASE_EXCEPTION_H

#define EXCEPTION_RESET		    0
#define EXCEPTION_CALL		    2
#define EXCEPTION_TRAP		    3
#define EXCEPTION_INSTRUCTION_DEBUG 6
#define EXCEPTION_IRQ		    14
#define EXCEPTION_FIQ		    15 /* a PMU's interrupt may be routed as this, or as an IRQ */
#define EXCEPTION_TRANSACTION_FAIL  24

#endif
