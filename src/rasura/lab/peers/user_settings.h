/* wolfSSL's AES with no C library. A lab adds its modes. */
#ifndef RASURA_LAB_USER_SETTINGS_H
#define RASURA_LAB_USER_SETTINGS_H

#include "wolfssl_bare.h"

#define NO_WOLFSSL_MEMORY
#define NO_STDIO_FILESYSTEM
#define NO_STDLIB_H
#define NO_ERROR_STRINGS
#define WOLFSSL_NO_ATOMICS
#define WOLFSSL_USER_LOG(text)
#define WOLFSSL_NO_ASSERT_H
#define WC_NO_RNG
#define NO_ASN_TIME
#define WOLFSSL_AES_DIRECT

/* No data cache here, so a table look-up already takes constant time. The checkpoint paper's
 * wolfSSL kept its countermeasure, so with that paper's modes this one does too. */
#ifndef HAVE_AES_ECB
#define NO_AES_CBC
#define WC_NO_CACHE_RESISTANT
#endif

#if !defined(WOLFSSL_AES_XTS) && !defined(HAVE_AES_ECB)
#define NO_AES_DECRYPT
#define HAVE_AESGCM_DECRYPT
#endif

#ifdef __AVR__
#define WC_16BIT_CPU
#define WOLFSSL_AES_SMALL_TABLES
#define GCM_SMALL
#endif

#define CTYPE_USER
#define STRING_USER
#define XMEMCPY __builtin_memcpy
#define XMEMSET __builtin_memset
#define XMEMCMP __builtin_memcmp
#define XSTRLEN __builtin_strlen
#define XMEMMOVE __builtin_memmove

#endif
