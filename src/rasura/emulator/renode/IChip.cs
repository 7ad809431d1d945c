// What the bench needs of a chip's models.
using System;

namespace Antmicro.Renode.Peripherals.Rasura
{
    public interface IChip : IPeripheral
    {
        // A cause, and the address that was touched.
        event Action<string, uint> Refused;

        // Whether the ROM has started the slot since the last reset.
        bool IsInApplication { get; }

        // Follows the reset of every peripheral, and tells the CPU where its vectors are.
        void Boot();

        // For the bench, which no lock stops. Returns false for memory that is Renode's own.
        bool Copy(uint address, byte[] data, bool write);

        // Forgets all that the last device stored, and takes another factory id.
        void ReplaceChip(int seed);
    }
}
