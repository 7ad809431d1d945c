/* What every build of wolfSSL here leaves out: the system, and the ciphers that none measures. */
#ifndef RASURA_WOLFSSL_BARE_H
#define RASURA_WOLFSSL_BARE_H

#define WOLFCRYPT_ONLY
#define SINGLE_THREADED
#define NO_FILESYSTEM
#define NO_WRITEV
#define NO_WOLFSSL_DIR
#define WOLFSSL_NO_SOCK
#define WOLFSSL_NO_MALLOC
#define WOLFSSL_IGNORE_FILE_WARN
#define NO_ASN
#define NO_BIG_INT
#define NO_DES3
#define NO_DH
#define NO_DSA
#define NO_MD4
#define NO_MD5
#define NO_PWDBASED
#define NO_RC4
#define NO_RSA
#define NO_SHA

#endif
