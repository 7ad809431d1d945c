// Rasura's model of the nRF5340's SPU, after the Product Specification.
//
// The CPU asks it which world an address belongs to, and raises SecureFault by itself. Permissions
// are windows of Renode's address translation, made at the first access to each region. The settings
// for pins, DPPI and the network core are kept and locked, but have nothing to act on.
using System;
using System.Linq;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.CPU;
using Antmicro.Renode.Peripherals.IRQControllers;
using Antmicro.Renode.Peripherals.Memory;
using Privilege = Antmicro.Renode.Peripherals.Miscellaneous.ExternalMmuBase.Privilege;

namespace Antmicro.Renode.Peripherals.Rasura
{
    public class Spu : IDoubleWordPeripheral, IKnownSize
    {
        // `nowhere` is what a forbidden fetch finds: a loop, until the fault is taken.
        public Spu(CortexM cpu, NVIC nvic, MappedMemory nowhere)
        {
            this.cpu = cpu;
            this.nvic = nvic;
            this.nowhere = nowhere;
            attribution = new Attribution(cpu, this);
            cpu.AddHookOnMmuFault(OpenWindow);
            Reset();
        }

        public event Action<string, uint> Refused;

        public long Size => 0x1000;

        public void Reset()
        {
            Array.Clear(settings, 0, settings.Length);
            Array.Fill(settings, Secure | Read | Write | Execute, FlashRegions / 4, 2 * Regions);
            settings[ExternalDomain / 4] = EitherWorld;
            settings[Dppi / 4] = settings[Ports / 4] = settings[Ports / 4 + 2] = uint.MaxValue;
            foreach(var (ids, kind) in new[] { (Selectable, EitherWorld | Secure | SecureDma), (Split, 3 | Secure), (AlwaysSecure, 1 | Secure), (NeverSecure, 0u) })
            {
                Array.ForEach(ids, id => settings[Peripherals / 4 + id] = Present | kind);
            }
        }

        // Must follow the CPU's own reset.
        public void Connect()
        {
            nowhere.WriteBytes(0, Enumerable.Range(0, FlashRegionBytes).Select(at => (byte)(at % 2 == 0 ? 0xfe : 0xe7)).ToArray());
            cpu.ImplementationDefinedAttributionUnit = attribution;
            cpu.IDAUEnabled = true;
            cpu.EnableExternalWindowMmu(ExternalMmuPosition.AfterInternal);
            CloseWindows();
        }

        public uint ReadDoubleWord(long offset) => settings[offset / 4];

        public void WriteDoubleWord(long offset, uint value)
        {
            var (index, changes) = (offset / 4, Changeable(offset));
            if(offset == CpuLock)
            {
                value |= settings[index];
            }
            settings[index] = settings[index] & ~changes | value & changes;
            if(offset >= FlashCallable && offset < Peripherals)
            {
                CloseWindows();
            }
        }

        // A region's setting. All else in memory is secure, and has no permissions.
        public uint RightsAt(uint address)
        {
            return address < Regions * FlashRegionBytes ? settings[FlashRegions / 4 + address / FlashRegionBytes]
                : IsRam(address) ? settings[RamRegions / 4 + (address - Ram) / RamRegionBytes]
                : Secure | Read | Write | Execute;
        }

        // A peripheral answers in its own world's half of the map. A split one always has the secure half.
        public bool Maps(int id, bool secureHalf)
        {
            var setting = settings[Peripherals / 4 + id];
            var isSecure = (setting & Present) == 0 || (setting & Secure) != 0;
            return secureHalf ? isSecure || (setting & 3) == 3 : !isSecure;
        }

        // DMA reaches only RAM.
        public bool LetsDma(int id, uint start, uint length, uint what)
        {
            var setting = settings[Peripherals / 4 + id];
            var forbidden = (setting & Secure) != 0 && (setting & SecureDma) != 0 ? 0 : Secure;
            for(var at = (ulong)start; at < (ulong)start + length; at = (at | RamRegionBytes - 1) + 1)
            {
                if(!IsRam((uint)at) || (RightsAt((uint)at) & (what | forbidden)) != what)
                {
                    Refused?.Invoke(what == Read ? "private-read" : "locked-write", (uint)at);
                    return false;
                }
            }
            return true;
        }

        // A bus error. It is a BusFault on the chip, which the ROM leaves to become a HardFault.
        public uint Fault(string cause, uint address)
        {
            Refused?.Invoke(cause, address);
            nvic.SetPendingIRQ(HardFault);
            return 0;
        }

        [ConnectionRegion("denied")]
        public uint ReadDenied(long offset) => 0;

        [ConnectionRegion("denied")]
        public void WriteDenied(long offset, uint value)
        {
        }

        public const uint Execute = 1, Write = 2, Read = 4, Secure = 1 << 4;

        // The bits of a register that a write can change now.
        private uint Changeable(long offset)
        {
            var setting = settings[offset / 4];
            if(offset >= Dppi && offset < FlashCallable) // pairs of a setting and its lock
            {
                return settings[offset / 4 | 1] != 0 ? 0 : offset % 8 == 0 ? uint.MaxValue : 1;
            }
            return (setting & Locked) != 0 ? 0
                : offset >= Peripherals ? (setting & EitherWorld) != 0 ? Locked | Secure | SecureDma : 0
                : offset >= FlashRegions ? Locked | Secure | Read | Write | Execute
                : offset >= FlashCallable ? Locked | 0x3f
                : offset == ExternalDomain ? Locked | Secure
                : offset == CpuLock ? 0x1fu
                : 0;
        }

        private SecurityAttribution WorldOf(uint address)
        {
            if(address >> 28 == 4 || (RightsAt(address) & Secure) == 0)
            {
                return SecurityAttribution.NonSecure;
            }
            var (first, each, callable) = IsRam(address) ? (Ram, RamRegionBytes, RamCallable) : (0u, FlashRegionBytes, FlashCallable);
            for(var n = callable / 4; n < callable / 4 + 4; n += 2)
            {
                var (end, size) = (first + ((settings[n] & 0x3f) + 1) * each, (int)settings[n + 1] & 0xf);
                if(size > 0 && address < end && address >= end - (16 << size))
                {
                    return SecurityAttribution.NonSecureCallable;
                }
            }
            return SecurityAttribution.Secure;
        }

        // Stores to flash go to the controller. What is forbidden faults, and goes nowhere.
        private ExternalMmuResult OpenWindow(ulong address, AccessType type, ulong? window, bool firstTry)
        {
            var isFlash = address < Regions * FlashRegionBytes;
            var length = (ulong)(isFlash ? FlashRegionBytes : RamRegionBytes);
            var start = address - address % length;
            var rights = RightsAt((uint)address);
            var direct = ((rights & Read) != 0 ? Privilege.Read : 0)
                | ((rights & Execute) != 0 ? Privilege.Execute : 0)
                | ((rights & Write) != 0 && !isFlash ? Privilege.Write : 0);
            var wanted = type == AccessType.Read ? Privilege.Read : type == AccessType.Write ? Privilege.Write : Privilege.Execute;
            if((direct & wanted) != 0)
            {
                FlashCells.Route(cpu, (long)start, (long)(start + length), direct, 0);
            }
            else if(isFlash && wanted == Privilege.Write)
            {
                FlashCells.Route(cpu, (long)start, (long)(start + length), wanted, FlashCells.Trap);
            }
            else
            {
                var isFetch = wanted == Privilege.Execute;
                Fault(isFetch ? "no-execute" : wanted == Privilege.Read ? "private-read" : "locked-write", (uint)address);
                FlashCells.Route(cpu, (long)start, (long)(start + length), wanted, (isFetch ? Nowhere : Denied) - start);
            }
            return ExternalMmuResult.NoFault;
        }

        private void CloseWindows()
        {
            cpu.ResetAllMmuWindows();
            cpu.FlushTlb();
        }

        private static bool IsRam(uint address) => address - Ram < Regions * RamRegionBytes;

        private readonly CortexM cpu;
        private readonly NVIC nvic;
        private readonly MappedMemory nowhere;
        private readonly Attribution attribution;
        private readonly uint[] settings = new uint[0x400];

        // By the addresses that the SVD gives each peripheral.
        private static readonly int[] Selectable =
        {
            0, 4, 5, 6, 8, 9, 10, 11, 12, 14, 15, 16, 17, 20, 21, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34,
            35, 36, 38, 40, 42, 43, 45, 48, 51, 52, 54, 55, 129,
        };
        private static readonly int[] Split = { 23, 57, 66 }, AlwaysSecure = { 1, 3, 13, 68 }, NeverSecure = { 47 };

        private const int Regions = 64, FlashRegionBytes = 0x4000, RamRegionBytes = 0x2000, HardFault = 3;
        private const int CpuLock = 0x404, ExternalDomain = 0x440, Dppi = 0x480, Ports = 0x4c0, FlashCallable = 0x500,
            RamCallable = 0x540, FlashRegions = 0x600, RamRegions = 0x700, Peripherals = 0x800;
        private const uint EitherWorld = 2, SecureDma = 1 << 5, Locked = 1 << 8, Present = 1u << 31, Ram = 0x20000000;
        private const ulong Denied = 0x71000000, Nowhere = 0x72000000;

        private class Attribution : CortexMImplementationDefinedAttributionUnit
        {
            public Attribution(CortexM cpu, Spu spu) : base(cpu)
            {
                this.spu = spu;
            }

            // Each region of flash and RAM has a number of its own.
            public override bool AttributionCheckCallback(uint address, bool secure, AccessType type, int accessWidth, out int region, out SecurityAttribution attribution)
            {
                region = (int)(IsRam(address) ? Regions + (address - Ram) / RamRegionBytes : Math.Min(address / FlashRegionBytes, 255));
                attribution = spu.WorldOf(address);
                if(!secure && attribution == SecurityAttribution.Secure)
                {
                    spu.Refused?.Invoke(type == AccessType.Execute ? "secure-fault-entry" : "secure-fault-access", address);
                }
                return true;
            }

            private readonly Spu spu;
        }
    }
}
