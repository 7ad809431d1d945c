// The cells of a flash, for a model of its controller.
//
// Renode's flash is plain memory. Here it is only a view of the cells, from which the CPU reads
// and runs at full speed. Stores, and reads of pages that are watched, go to the controller
// instead, which has a region of the bus at `Trap` for them.
using System;
using System.Linq;
using Antmicro.Renode.Peripherals.CPU;
using Antmicro.Renode.Peripherals.Memory;
using Privilege = Antmicro.Renode.Peripherals.Miscellaneous.ExternalMmuBase.Privilege;

namespace Antmicro.Renode.Peripherals.Rasura
{
    public class FlashCells
    {
        // Both tests take an offset. A hidden page is always watched.
        public FlashCells(CortexM cpu, MappedMemory view, uint address, int page, Func<int, bool> isHidden, Func<int, bool> isWatched = null)
        {
            this.cpu = cpu;
            this.view = view;
            this.address = address;
            this.page = page;
            this.isHidden = isHidden;
            this.isWatched = at => isHidden(at) || isWatched?.Invoke(at) == true;
            Bytes = new byte[view.Size];
        }

        public byte[] Bytes { get; }

        public int Length => Bytes.Length;

        // Must follow a change in what is watched, and the CPU's reset, which forgets its windows.
        public void Connect()
        {
            cpu.EnableExternalWindowMmu(ExternalMmuPosition.BeforeInternal);
            cpu.ResetAllMmuWindows();
            for(int start = 0, end; start < Length; start = end)
            {
                var watched = isWatched(start);
                for(end = start; end < Length && isWatched(end) == watched; end += page)
                {
                }
                Route(cpu, address + start, address + end, Privilege.Execute | (watched ? 0 : Privilege.Read), 0);
                Route(cpu, address + start, address + end, Privilege.Write | (watched ? Privilege.Read : 0), Trap - address);
                Show(start, end - start);
            }
            if(address > 0) // such flash appears at address 0 too
            {
                Route(cpu, 0, Length, Privilege.Execute, address);
                Route(cpu, 0, Length, Privilege.Read | Privilege.Write, Trap);
                Route(cpu, Length, address, Privilege.All, 0);
            }
            Route(cpu, address + Length, 1L << 32, Privilege.All, 0);
            cpu.FlushTlb();
        }

        public bool Copy(uint at, byte[] data, bool write)
        {
            var isHere = Copy(Bytes, address, at, data, write);
            if(isHere && write)
            {
                Show((int)(at - address), data.Length);
            }
            return isHere;
        }

        // Copies to or from a memory that starts at `start`, if `at` lies in it.
        public static bool Copy(byte[] memory, uint start, uint at, byte[] data, bool write)
        {
            if(at - start >= memory.Length)
            {
                return false;
            }
            var offset = (int)(at - start);
            Array.Copy(write ? data : memory, write ? 0 : offset, write ? memory : data, write ? offset : 0, data.Length);
            return true;
        }

        public void Erase(int start, int length)
        {
            Array.Fill(Bytes, Erased, start, length);
            Show(start, length);
        }

        // Must follow a change of `Bytes`. What is hidden shows as an undefined instruction, to a
        // fetch and to Renode's DMA.
        public void Show(int start, int length)
        {
            for(int at = start, count; at < start + length; at += count)
            {
                count = Math.Min(page - at % page, start + length - at);
                var wanted = isHidden(at) ? Enumerable.Repeat(Undefined, count).ToArray() : Bytes[at..(at + count)];
                if(!wanted.AsSpan().SequenceEqual(view.ReadBytes(at, count)))
                {
                    view.WriteBytes(at, wanted);
                }
            }
        }

        public const byte Erased = 0xff;
        public const uint Trap = 0x70000000;

        public static void Route(CortexM cpu, long start, long end, Privilege accesses, ulong shift)
        {
            var window = cpu.AcquireExternalMmuWindow(accesses);
            cpu.SetMmuWindowStart(window, (ulong)start);
            cpu.SetMmuWindowEnd(window, (ulong)end);
            cpu.SetMmuWindowAddend(window, shift);
            cpu.SetMmuWindowPrivileges(window, accesses);
        }

        private readonly CortexM cpu;
        private readonly MappedMemory view;
        private readonly uint address;
        private readonly int page;
        private readonly Func<int, bool> isHidden, isWatched;

        private const byte Undefined = 0xde;
    }
}
